// The stacks and their sums. Nothing here touches the page.
//
// The data has flat arrays of numbers:
//   names  text, file (both indexes of `strings`), kind
//   nodes  distance back to the parent, name. Depth first, and node 0 is the root.
//   rows   node, series, container (a string), samples, period. In order of node.
"use strict";

const KIND = { heading: 0, user: 1, kernel: 2, jit: 3 };
const ROW = { node: 0, series: 1, container: 2, samples: 3, period: 4, size: 5 };

// Amounts are four numbers: the value and the samples of each of two sides. Only a diff has a second side.
const AMOUNT = { value: 0, samples: 2, size: 4 };

function addAmounts(to, toIndex, from, fromIndex, sign = 1) {
	for (let i = 0; i < AMOUNT.size; i++)
		to[toIndex * AMOUNT.size + i] += sign * from[fromIndex * AMOUNT.size + i];
}

function amountsAt(list, index) {
	return list.subarray(index * AMOUNT.size, (index + 1) * AMOUNT.size);
}

// Control characters and changes of direction would hide or reorder the text around them.
function visible(text) {
	return text.replace(/[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, character => {
		const code = character.charCodeAt(0);
		return code > 0xff ? "\\u" + code.toString(16) : "\\x" + code.toString(16).padStart(2, "0");
	});
}

class Stacks {
	constructor({ strings, names, nodes, rows }) {
		this.strings = strings.map(visible);
		this.names = Array.from({ length: names.length / 3 }, (_, i) => ({
			text: i ? this.strings[names[3 * i]] : "all",
			file: this.strings[names[3 * i + 1]],
			kind: names[3 * i + 2],
		}));
		this.bundleName = this.names.push({ text: "[small functions]", file: "", kind: KIND.heading }) - 1;
		this.rows = rows;
		this.rowCount = rows.length / ROW.size;
		this.readNodes(nodes);
	}

	// A node's descendants are the nodes before its `end`, and so their rows are one run.
	readNodes(nodes) {
		const count = (this.nodeCount = nodes.length / 2);
		this.parent = new Uint32Array(count);
		this.name = new Uint32Array(count);
		this.end = new Uint32Array(count);
		this.firstRow = new Uint32Array(count + 1);
		for (let node = count - 1; node >= 0; node--) {
			const parent = (this.parent[node] = node - nodes[2 * node]);
			this.name[node] = nodes[2 * node + 1];
			this.end[node] ||= node + 1;
			this.end[parent] ||= this.end[node];
		}
		for (let row = 0; row < this.rowCount; row++) this.firstRow[this.field(row, ROW.node) + 1]++;
		for (let node = 0; node < count; node++) this.firstRow[node + 1] += this.firstRow[node];
	}

	field(row, field) {
		return this.rows[row * ROW.size + field];
	}

	containers() {
		const found = new Set();
		for (let row = 0; row < this.rowCount; row++) found.add(this.field(row, ROW.container));
		return [...found].sort((a, b) => this.strings[a].localeCompare(this.strings[b]));
	}
}

// The rows of the chosen series and container. `sides` holds { index, scale } for one series, or for two.
class RowSelection {
	constructor(stacks, sides, container) {
		this.stacks = stacks;
		this.amounts = new Float64Array(stacks.rowCount * AMOUNT.size);
		this.sumsBefore = new Float64Array((stacks.rowCount + 1) * AMOUNT.size);
		this.scales = sides.map(side => side.scale);
		this.rows = [];
		for (let row = 0; row < stacks.rowCount; row++) {
			const side = sides.findIndex(({ index }) => index === stacks.field(row, ROW.series));
			if (side >= 0 && (container === null || container === stacks.field(row, ROW.container))) {
				this.amounts[row * AMOUNT.size + AMOUNT.value + side] = stacks.field(row, ROW.period);
				this.amounts[row * AMOUNT.size + AMOUNT.samples + side] = stacks.field(row, ROW.samples);
				this.rows.push(row);
			}
			addAmounts(this.sumsBefore, row + 1, this.sumsBefore, row);
			addAmounts(this.sumsBefore, row + 1, this.amounts, row);
		}
		this.total = this.scaled(amountsAt(this.sumsBefore, stacks.rowCount));
	}

	// Periods are summed whole and scaled last, so that differences of sums are exact.
	scaled(amounts) {
		const copy = Array.from(amounts);
		this.scales.forEach((scale, side) => (copy[AMOUNT.value + side] *= scale));
		return copy;
	}

	// Adds what ended at the nodes from `first` up to `end`.
	addNodes(to, index, first, end) {
		addAmounts(to, index, this.sumsBefore, this.stacks.firstRow[end]);
		addAmounts(to, index, this.sumsBefore, this.stacks.firstRow[first], -1);
	}

	// Calls back for each node that has no caller in its own group of names, so that recursion counts once.
	forEachOutermost(groupCount, groupOf, callback) {
		const { nodeCount, name, end } = this.stacks;
		const coveredUntil = new Uint32Array(groupCount);
		for (let node = 1; node < nodeCount; node++) {
			const group = groupOf(name[node]);
			if (group < 0 || node < coveredUntil[group]) continue;
			coveredUntil[group] = end[node];
			callback(group, node);
		}
	}

	// Each function, with the amounts of its own code and with those of its callees added.
	functions() {
		if (this.functionList) return this.functionList;
		const { names, name, end } = this.stacks;
		const self = new Float64Array(names.length * AMOUNT.size);
		const total = new Float64Array(names.length * AMOUNT.size);
		for (const row of this.rows) addAmounts(self, name[this.stacks.field(row, ROW.node)], this.amounts, row);
		this.forEachOutermost(names.length, index => index, (index, node) => this.addNodes(total, index, node, end[node]));
		return (this.functionList = names
			.map((_, index) => index)
			.filter(index => names[index].kind !== KIND.heading && amountsAt(total, index).some(Boolean))
			.map(index => ({
				name: index,
				self: this.scaled(amountsAt(self, index)),
				total: this.scaled(amountsAt(total, index)),
			})));
	}

	// The amounts of the stacks that hold any matching name.
	matching(matches) {
		const sum = new Float64Array(AMOUNT.size);
		this.forEachOutermost(1, name => (matches[name] ? 0 : -1), (_, node) => this.addNodes(sum, 0, node, this.stacks.end[node]));
		return this.scaled(sum);
	}
}

// A box of the graph. Its children are worked out when they are first wide enough to be drawn.
class Box {
	constructor(selection, parent, name, amounts) {
		this.selection = selection;
		this.parent = parent;
		this.name = name;
		this.amounts = selection.scaled(amounts);
	}

	get children() {
		return (this.knownChildren ??= this.findChildren());
	}
}

// Neighbours that are each too narrow to draw. A gap in their place would read as their parent's own time.
class Bundle {
	constructor(parent) {
		this.parent = parent;
		this.name = parent.selection.stacks.bundleName;
		this.selection = parent.selection;
		this.amounts = [0, 0, 0, 0];
		this.children = [];
	}

	add(box) {
		this.children.push(box);
		addAmounts(this.amounts, 0, box.amounts, 0);
	}
}

// Callers first: a node of the tree.
class CallerBox extends Box {
	constructor(selection, parent = null, node = 0) {
		const amounts = [0, 0, 0, 0];
		selection.addNodes(amounts, 0, node, selection.stacks.end[node]);
		super(selection, parent, selection.stacks.name[node], amounts);
		this.node = node;
	}

	findChildren() {
		const { end } = this.selection.stacks;
		const children = [];
		for (let node = this.node + 1; node < end[this.node]; node = end[node])
			children.push(new CallerBox(this.selection, this, node));
		return children;
	}
}

// Leaves first: the rows whose stacks end alike, each with the node that it has reached on its way to the root.
class InvertedBox extends Box {
	static root(selection) {
		const nodes = selection.rows.map(row => selection.stacks.field(row, ROW.node));
		return new InvertedBox(selection, null, 0, { rows: selection.rows, nodes });
	}

	constructor(selection, parent, name, { rows, nodes }) {
		const amounts = [0, 0, 0, 0];
		for (const row of rows) addAmounts(amounts, 0, selection.amounts, row);
		super(selection, parent, name, amounts);
		this.rest = { rows, nodes };
	}

	findChildren() {
		const { name, parent } = this.selection.stacks;
		const { rows, nodes } = this.rest;
		const groups = new Map();
		for (let i = 0; i < rows.length; i++) {
			if (!nodes[i]) continue;
			let group = groups.get(name[nodes[i]]);
			if (!group) groups.set(name[nodes[i]], (group = { rows: [], nodes: [] }));
			group.rows.push(rows[i]);
			group.nodes.push(parent[nodes[i]]);
		}
		this.rest = null;
		const size = box => box.amounts[AMOUNT.value] + box.amounts[AMOUNT.value + 1];
		return Array.from(groups, ([index, group]) => new InvertedBox(this.selection, this, index, group)).sort(
			(a, b) => size(b) - size(a) || a.name - b.name,
		);
	}
}
