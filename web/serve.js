// The agent's front page: rates between two readings of /metrics, above a flame graph. Names reach the page only as text nodes.
"use strict";

const FIRST_INTERVAL_MS = 1000;
const INTERVAL_MS = 5000;
const TABLE_ROWS = 200;

const $ = id => document.getElementById(id);
// fetch() refuses an address with a password in it, which a relative one would inherit.
const address = path => new URL(path, location.origin + location.pathname).href;

const fixed = decimals => value => value.toFixed(decimals);
const percent = value => `${(100 * value).toFixed(1)}%`;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

// `value` gets a cgroup's figures: counters as rates a second, and gauges as they are.
const COLUMNS = [
	{ title: "CPUs", value: of => of.cpu_seconds_total, show: fixed(3) },
	{ title: "Limit", value: of => of.limit_cpus, show: cpus => (cpus === Infinity ? "none" : cpus.toFixed(2)) },
	{ title: "Waiting s/s", value: of => of.waiting_seconds_total, show: fixed(3) },
	{ title: "Throttled s/s", value: of => of.throttled_seconds_total, show: fixed(3) },
	{ title: "Pressure", value: of => Math.min(of.pressure_seconds_total, 1), show: percent },
	{ title: "Switches/s", value: of => of.context_switches_total, show: compact },
	{ title: "Faults/s", value: of => of.page_faults_total, show: compact },
	{ title: "IPC", value: of => of.instructions_total / of.cycles_total, show: fixed(2) },
];

function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	made.append(...children);
	return made;
}

function parseLabels(text) {
	return Object.fromEntries([...text.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, key, value]) => [key, value.replace(/\\(.)/g, "$1")]));
}

// Maps each cgroup's labels, as text, to its values.
async function readCgroups() {
	const response = await fetch(address("metrics"));
	const time = performance.now();
	if (!response.ok) throw new Error(await response.text());
	const cgroups = new Map();
	for (const line of (await response.text()).split("\n")) {
		const [, name, labels, value] = /^tally_cgroup_(\w+)\{(.*)\} (\S+)$/s.exec(line) ?? [];
		if (!name) continue;
		if (!cgroups.has(labels)) cgroups.set(labels, {});
		cgroups.get(labels)[name] = value === "+Inf" ? Infinity : Number(value);
	}
	return { time, cgroups };
}

// A cgroup that is in only one of the readings has no rate yet.
function rowsBetween(before, after) {
	const seconds = (after.time - before.time) / 1000;
	return [...after.cgroups].filter(([labels]) => before.cgroups.has(labels)).map(([labels, values]) => {
		const earlier = before.cgroups.get(labels);
		const { cgroup, container, namespace, pod } = parseLabels(labels);
		const figure = (name, value) => (name.endsWith("_total") ? Math.max(value - earlier[name], 0) / seconds : value);
		const figures = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, figure(name, value)]));
		const title = pod && namespace ? `${namespace}/${pod}/${container}` : container;
		return { cgroup, title, cells: COLUMNS.map(column => column.value(figures) ?? NaN) };
	});
}

class FrontPage {
	rows = [];
	sortColumn = 0;

	constructor() {
		document.title = $("title").textContent = `tally on ${location.host}`;
		$("summary").textContent = "Measuring…";
		$("search").oninput = () => this.showTable();
		$("whole").onclick = () => this.choose(null);
		this.choose(null);
		this.refresh();
	}

	choose(row) {
		const query = new URLSearchParams(!row ? {} : row.title ? { container: row.title } : { cgroup: row.cgroup });
		this.chosen = row?.cgroup;
		$("flame").src = address(`flame?${query}`);
		query.set("seconds", 10);
		$("download").href = address(`debug/pprof/profile?${query}`);
		this.showTable();
	}

	async refresh() {
		const before = this.reading;
		try {
			this.reading = await readCgroups();
			if (before) this.show(rowsBetween(before, this.reading), (this.reading.time - before.time) / 1000);
		} catch (error) {
			this.reading = null;
			$("summary").textContent = `The agent does not answer: ${error.message}`;
		}
		// A hidden tab paints no frames, and so costs the agent nothing.
		setTimeout(() => requestAnimationFrame(() => this.refresh()), this.reading && !before ? FIRST_INTERVAL_MS : INTERVAL_MS);
	}

	show(rows, seconds) {
		this.rows = rows;
		const part = rows.length > TABLE_ROWS ? `The first ${TABLE_ROWS} of ` : "";
		$("summary").textContent = `${part}${rows.length} cgroups over the last ${seconds.toFixed(0)} s, each without its children. Click one for its flame graph.`;
		this.showTable();
	}

	showTable() {
		const wanted = $("search").value.toLowerCase();
		const measured = [...COLUMNS.keys()].filter(index => this.rows.some(row => !Number.isNaN(row.cells[index])));
		const rank = row => (Number.isFinite(row.cells[this.sortColumn]) ? row.cells[this.sortColumn] : -1);
		const shown = this.rows.filter(row => `${row.title ?? ""} ${row.cgroup}`.toLowerCase().includes(wanted)).sort((a, b) => rank(b) - rank(a));
		$("columns").replaceChildren(...measured.map(index => this.columnHeading(index)), element("th", {}, "Container or cgroup"));
		$("rows").replaceChildren(...shown.slice(0, TABLE_ROWS).map(row => this.tableRow(row, measured)));
	}

	columnHeading(index) {
		const onclick = () => {
			this.sortColumn = index;
			this.showTable();
		};
		return element("th", { ariaSort: index === this.sortColumn ? "descending" : null }, element("button", { onclick }, COLUMNS[index].title));
	}

	tableRow(row, measured) {
		const cells = measured.map(index => element("td", {}, Number.isNaN(row.cells[index]) ? "–" : COLUMNS[index].show(row.cells[index])));
		const path = element("span", { className: "file" }, row.title ? row.cgroup : "");
		const name = element("td", { className: "name", title: row.cgroup }, element("button", {}, row.title ?? row.cgroup), path);
		return element("tr", { className: row.cgroup === this.chosen ? "chosen" : "", onclick: () => this.choose(row) }, ...cells, name);
	}
}

new FrontPage();
