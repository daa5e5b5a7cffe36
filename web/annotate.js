// Shows the JSON of `tally annotate`: a list of functions, and the listing of the one that is chosen.
"use strict";

const HOT_SHARE = 5;
const LISTED_FUNCTIONS = 1000;
const MNEMONIC_WIDTH = 7;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const view = { event: 0, chosen: null, source: true, rows: [], visits: 0 };

const periodOf = (item) => item.period?.[view.event] ?? 0;
const shareOf = (item, whole) => (whole ? (100 * periodOf(item)) / whole : 0);
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const byPeriod = (a, b) => periodOf(b) - periodOf(a);

function add(parent, tag, text = "", className = "") {
	const element = parent.appendChild(document.createElement(tag));
	element.textContent = text;
	if (className) element.className = className;
	return element;
}

function addShare(row, share) {
	const cell = add(row, "td", share ? `${share.toFixed(2)}%` : "", "bar");
	cell.style.setProperty("--share", `${share}%`);
	return cell;
}

function makeCurrent(row) {
	row.parentNode.querySelector("[aria-current]")?.removeAttribute("aria-current");
	row.setAttribute("aria-current", "true");
}

function goTo(index) {
	makeCurrent(view.rows[index]);
	view.rows[index].scrollIntoView({ block: "center", inline: "start" });
}

function goToNextHottest() {
	const instructions = view.chosen?.instructions ?? [];
	const hot = instructions.filter(periodOf).sort(byPeriod);
	if (hot.length) goTo(instructions.indexOf(hot[view.visits++ % hot.length]));
}

function addSource(body, line, columns) {
	const row = add(body, "tr", "", "source");
	const place = add(row, "td", `${baseName(line.path)}:${line.line}`);
	place.colSpan = columns - 1;
	place.title = `${line.path}: ${shareOf(line, periodOf(view.chosen)).toFixed(2)}% in all`;
	add(row, "td", line.text ?? "");
}

function addInstruction(body, instruction, index, isTimed) {
	const row = add(body, "tr");
	const share = shareOf(instruction, periodOf(view.chosen));
	const samples = instruction.samples?.[view.event];
	addShare(row, share).classList.toggle("hot", share >= HOT_SHARE);
	add(row, "td", samples ? samples.toLocaleString() : "");
	if (isTimed) {
		add(row, "td", instruction.ipc?.toFixed(2));
		add(row, "td", instruction.cycles?.toFixed(1));
	}
	add(row, "td", instruction.address.slice(2), "address").title = instruction.bytes;
	const code = add(row, "td", `${instruction.mnemonic.padEnd(MNEMONIC_WIDTH)} `);
	if (instruction.jump === undefined) code.append(instruction.operands);
	else {
		const arrow = instruction.jump > index ? "\u2193" : "\u2191";
		add(code, "button", `${instruction.operands} ${arrow}`).onclick = () => goTo(instruction.jump);
	}
	return row;
}

function showNotes(chosen) {
	const notes = [];
	if (chosen.missing) notes.push(`No code: ${chosen.missing}.`);
	if (chosen["stray-samples"]) notes.push(`${chosen["stray-samples"]} samples are in other code of this name.`);
	if (chosen["newer-source"]) notes.push("A source file is newer than the code, so its lines may have moved.");
	byId("notes").textContent = notes.join(" ");
}

function showHeading(chosen) {
	const event = data.events[view.event];
	const lost = event.lost ? `; ${event.lost.toLocaleString()} samples were lost` : "";
	const share = shareOf(chosen, event.period).toFixed(2);
	byId("title").textContent = chosen.name;
	byId("summary").textContent = `${chosen.file} \u00b7 ${share}% of ${event.name} in ${data.recording}${lost}`;
}

function showListing() {
	const chosen = view.chosen;
	const instructions = chosen.instructions ?? [];
	const isTimed = instructions.some((instruction) => instruction.ipc !== undefined);
	const columns = ["Share", "Samples", ...(isTimed ? ["IPC", "Cycles"] : []), "Address", "Code"];
	const body = document.createDocumentFragment();
	let shown;
	showHeading(chosen);
	showNotes(chosen);
	byId("columns").replaceChildren();
	for (const column of instructions.length ? columns : []) add(byId("columns"), "th", column);
	view.rows = instructions.map((instruction, index) => {
		if (view.source && instruction.source !== undefined && instruction.source !== shown)
			addSource(body, chosen.sources[(shown = instruction.source)], columns.length);
		return addInstruction(body, instruction, index, isTimed);
	});
	for (const { jump } of instructions) view.rows[jump]?.classList.add("target");
	byId("instructions").replaceChildren(body);
	view.visits = 0;
	goToNextHottest();
}

function choose(chosen, row) {
	view.chosen = chosen;
	makeCurrent(row);
	showListing();
}

function showFunctions() {
	const wanted = byId("search").value.toLowerCase();
	const found = data.functions.filter((each) => `${each.name} ${each.file}`.toLowerCase().includes(wanted));
	const body = byId("functions");
	body.replaceChildren();
	view.chosen ??= found.sort(byPeriod).find((each) => !each.missing) ?? found[0];
	for (const each of found.sort(byPeriod).slice(0, LISTED_FUNCTIONS)) {
		const row = add(body, "tr", "", each.missing ? "missing" : "");
		addShare(row, shareOf(each, data.events[view.event].period));
		add(add(row, "td", each.name, "name"), "span", baseName(each.file), "file");
		row.tabIndex = 0;
		row.onclick = () => choose(each, row);
		row.onkeydown = ({ key }) => key === "Enter" && row.click();
		if (each === view.chosen) makeCurrent(row);
	}
	if (found.length > LISTED_FUNCTIONS) {
		const rest = add(body, "tr");
		add(rest, "td");
		add(rest, "td", `${found.length - LISTED_FUNCTIONS} more; search for them`, "name noise");
	}
}

function showAll() {
	showFunctions();
	if (view.chosen) showListing();
}

document.title = `${data.recording} \u00b7 tally annotate`;
for (const event of data.events) add(byId("event"), "option", event.name);
byId("event").parentNode.hidden = data.events.length < 2;
byId("event").onchange = () => {
	view.event = byId("event").selectedIndex;
	showAll();
};
byId("source").onclick = () => {
	byId("source").setAttribute("aria-pressed", (view.source = !view.source));
	showAll();
};
byId("hottest").onclick = goToNextHottest;
byId("search").oninput = showFunctions;
document.onkeydown = (press) => {
	const button = { h: "hottest", s: "source" }[press.key];
	if (button && press.target !== byId("search") && !press.ctrlKey && !press.metaKey) byId(button).click();
};
showAll();
