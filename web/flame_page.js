// Connects the controls, the graph and the table. Names reach the page only as text nodes.
"use strict";

const TABLE_ROWS = 100;
const TABLE_NAME_LENGTH = 32;
const WIDTHS = [["Both", [1, 1]], ["Before", [1, 0]], ["After", [0, 1]]];

const $ = id => document.getElementById(id);

function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	made.append(...children);
	return made;
}

// A choice of one is no choice, so it is hidden.
function offer(id, choices) {
	for (const [value, text] of choices) $(id).append(element("option", { value }, text));
	$(id).parentElement.hidden = choices.length < 2;
}

// A name matches if it holds the text itself, which may be a name full of brackets, or the regular expression.
function matcherFor(query) {
	const text = query.toLowerCase();
	let pattern = null;
	try {
		pattern = new RegExp(query, /[A-Z]/.test(query) ? "" : "i");
	} catch {
		// Half-typed expressions are searched for as text.
	}
	return name => name.includes(query) || (text === query && name.toLowerCase().includes(text)) || !!pattern?.test(name);
}

class Page {
	constructor(data) {
		this.data = data;
		this.isDiff = "noiseLimit" in data;
		this.stacks = new Stacks(data);
		this.graph = new Graph($("canvas"), this.stacks.names);
		this.inverted = false;
		document.title = ($("title").textContent = visible(data.title)) + " – tally";
		this.offerChoices();
		this.listenToControls();
		this.listenToGraph();
		this.select();
	}

	offerChoices() {
		const { data, stacks } = this;
		const containers = stacks.containers().map(string => [string, stacks.strings[string] || "(outside containers)"]);
		offer("event", this.isDiff ? [] : data.series.map((series, index) => [index, visible(series.event)]));
		offer("widths", this.isDiff ? WIDTHS.map(([text], index) => [index, text]) : []);
		offer("container", containers.some(([string]) => string) ? [["", "All"], ...containers] : []);
		$("event").value = data.first;
	}

	listenToControls() {
		for (const id of ["event", "widths", "container"]) $(id).onchange = () => this.select();
		$("search").oninput = () => this.search();
		$("reset").onclick = () => this.zoom(this.root);
		$("inverted").onclick = () => {
			$("inverted").ariaPressed = this.inverted = !this.inverted;
			this.showRoot();
		};
		matchMedia("(prefers-color-scheme: dark)").onchange = () => this.showLegend();
		document.onkeydown = event => this.pressKey(event);
	}

	pressKey(event) {
		const typing = event.target.matches("input, select");
		const plain = !typing && !event.ctrlKey && !event.metaKey && !event.altKey;
		if (event.key === "Escape") $("search").value ? this.searchFor("") : this.zoom(this.root);
		else if (plain && event.key === "i") $("inverted").click();
		else if ((plain && event.key === "/") || ((event.ctrlKey || event.metaKey) && event.key === "f")) $("search").select();
		else return;
		event.preventDefault();
	}

	listenToGraph() {
		const canvas = $("canvas");
		canvas.onmousemove = event => this.hover(this.graph.boxAt(event), event);
		canvas.onmouseleave = () => this.hover(null);
		canvas.onclick = event => {
			const box = this.graph.boxAt(event);
			if (box) this.zoom(box);
		};
	}

	select() {
		const { data } = this;
		const indexes = this.isDiff ? [0, 1] : [Number($("event").value)];
		const sides = indexes.map(index => ({ index, scale: data.series[index].scale }));
		const container = $("container").value ? Number($("container").value) : null;
		this.selection = new RowSelection(this.stacks, sides, container);
		const { total } = this.selection;
		this.whole ??= total;
		this.measure = this.isDiff
			? new Comparison(data, WIDTHS[$("widths").value][1], total, this.whole)
			: new Profile(data.series[indexes[0]], total);
		this.sortColumn ??= this.measure.firstColumn;
		$("summary").textContent = this.measure.summary();
		this.showLegend();
		this.showRoot();
		this.search();
	}

	showLegend() {
		this.graph.theme = readTheme();
		$("legend").replaceChildren();
		for (const [colour, text] of this.measure.legend(this.stacks.names, this.graph.theme))
			$("legend").append(element("i", { style: `background: ${colour}` }), text);
		this.graph.draw();
	}

	showRoot() {
		this.root = this.inverted ? InvertedBox.root(this.selection) : new CallerBox(this.selection);
		this.zoom(this.root);
	}

	zoom(box) {
		this.graph.show(box, this.measure);
		this.hover(null);
		$("reset").disabled = box === this.root;
		$("zoomed").textContent =
			box === this.root
				? `${this.inverted ? "Callers" : "Callees"} are below. Click a box to zoom.`
				: `Zoomed to ${this.stacks.names[box.name].text}: ${this.measure.brief(box.amounts)}`;
	}

	hover(box, event) {
		const tip = $("tip");
		if (box !== this.graph.hovered) this.graph.draw();
		this.graph.hovered = box;
		$("canvas").style.cursor = box ? "pointer" : "";
		tip.hidden = !box;
		if (!box) return;
		const { text, file } = this.stacks.names[box.name];
		const lines = this.measure.describe(box.amounts).map(line => element("div", {}, line));
		tip.replaceChildren(element("b", {}, text), element("div", { className: "file" }, file), ...lines);
		tip.style.left = "0"; // so that it is measured at its full width
		const below = event.clientY + 16 + tip.offsetHeight < innerHeight;
		tip.style.top = (below ? event.clientY + 16 : event.clientY - 8 - tip.offsetHeight) + "px";
		tip.style.left = Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8)) + "px";
	}

	searchFor(query) {
		$("search").value = query;
		this.search();
	}

	search() {
		const query = $("search").value;
		const isMatch = matcherFor(query);
		const matches = query ? Uint8Array.from(this.stacks.names, (name, index) => index && isMatch(name.text)) : null;
		this.graph.matches = matches;
		this.graph.draw();
		$("matched").textContent = !matches ? "" : matches.includes(1) ? "Matched: " + this.measure.brief(this.selection.matching(matches)) : "No match";
		this.showTable();
	}

	showTable() {
		const { columns } = this.measure;
		const { matches } = this.graph;
		const { rank } = columns[this.sortColumn];
		// Sorted once for each column, not at each key of a search.
		const sorted = (columns[this.sortColumn].sorted ??= this.selection
			.functions()
			.map(entry => ({ entry, rank: rank(entry) }))
			.sort((a, b) => b.rank - a.rank || this.measure.width(b.entry.total) - this.measure.width(a.entry.total))
			.map(({ entry }) => entry));
		const shown = (matches ? sorted.filter(entry => matches[entry.name]) : sorted).slice(0, TABLE_ROWS);
		$("columns").replaceChildren(...columns.map((column, index) => this.columnHeading(column, index)), element("th", {}, "Function"));
		$("functions").replaceChildren(...shown.map(entry => this.functionRow(entry)));
	}

	columnHeading({ title }, index) {
		const onclick = () => {
			this.sortColumn = index;
			this.showTable();
		};
		return element("th", { ariaSort: index === this.sortColumn ? "descending" : null }, element("button", { onclick }, title));
	}

	// A click searches for just that function, and a second one clears the search.
	functionRow(entry) {
		const { text, file } = this.stacks.names[entry.name];
		const exact = `^${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
		const cells = this.measure.columns.map(column => {
			const { text: shown, hint, bar, style = "" } = column.cell(entry);
			return element("td", { title: hint, className: bar ? "bar" : style, style: bar ? `--share: ${bar}` : "" }, shown);
		});
		const name = element("td", { className: "name", title: `${text}\n${file}` }, shortName(this.stacks.names[entry.name], TABLE_NAME_LENGTH), element("span", { className: "file" }, file));
		return element("tr", { onclick: () => this.searchFor($("search").value === exact ? "" : exact) }, ...cells, name);
	}
}

new Page(JSON.parse($("data").textContent));
