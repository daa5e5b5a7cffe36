// Draws the boxes. The canvas is only as tall as the window, and nothing below a box too narrow to see is visited,
// so the cost of a frame does not grow with the number of stacks.
"use strict";

const ROW_HEIGHT = 18;
const LEAST_WIDTH = 0.4;
const MOST_BUNDLE_WIDTH = 140; // so that zooming into one always makes its boxes wider
const LEAST_LABELLED_WIDTH = 30;
const PADDING = 4;

// A name less its template arguments, parameters and return type, as in C++, Rust and Java.
function bareName(text) {
	if (!/::|\)$/.test(text) || /operator|^JS:/.test(text)) return text;
	let bare = "";
	let depth = 0;
	for (const character of text.replace(/\(anonymous namespace\)::| \[clone [^\]]*\]/g, "")) {
		// Rust's <Type as Trait>::method starts with a bracket, and keeps it.
		if ("<(".includes(character) && bare) depth++;
		else if (">)".includes(character) && depth) depth--;
		else if (!depth) bare += character;
	}
	return bare.startsWith("<") ? bare : bare.replaceAll(" const", "").split(" ").at(-1) || text;
}

// Long names differ at their ends, so the outer namespaces go before the function's own name is cut.
function shortName(name, fits) {
	if (name.text.length <= fits) return name.text;
	const bare = (name.bare ??= bareName(name.text));
	let start = 0;
	while (bare.length - start > fits && bare.includes("::", start)) start = bare.indexOf("::", start) + 2;
	return bare.length - start > fits ? bare.slice(start, start + fits - 1) + "…" : bare.slice(start);
}

function readTheme() {
	const style = getComputedStyle(document.documentElement);
	const read = name => style.getPropertyValue(name).trim();
	return {
		text: read("--text"),
		match: read("--box-match"),
		saturation: Number(read("--box-saturation")),
		lightness: Number(read("--box-lightness")),
		grey: Number(read("--box-grey")),
	};
}

class Graph {
	constructor(canvas, names) {
		this.canvas = canvas;
		this.spacer = canvas.parentElement;
		this.scroller = this.spacer.parentElement;
		this.names = names;
		this.theme = readTheme();
		this.levels = [];
		this.matches = null;
		this.hovered = null;
		this.scroller.addEventListener("scroll", () => this.draw());
		new ResizeObserver(() => this.focus && this.resize()).observe(this.scroller);
	}

	// The layout clears the canvas, and this frame's turn to paint has passed.
	resize() {
		this.layOut();
		this.paint();
	}

	// Fills the width with one box, and scrolls it into view.
	show(focus, measure) {
		Object.assign(this, { focus, measure, hovered: null });
		this.layOut();
		const top = (this.focusDepth - 2) * ROW_HEIGHT - this.scroller.scrollTop;
		if (top < 0 || top > this.height / 2) this.scroller.scrollTop += top;
		this.draw();
	}

	layOut() {
		this.width = Math.max(this.scroller.clientWidth - PADDING, 1);
		this.height = this.scroller.clientHeight;
		this.levels = [];
		for (let box = this.focus.parent; box; box = box.parent) this.levels.push([{ box, x: 0, width: this.width }]);
		this.levels.reverse();
		this.focusDepth = this.levels.length;
		const whole = this.measure.width(this.focus.amounts);
		let level = whole ? [{ box: this.focus, x: 0, width: this.width }] : [];
		for (; level.length; level = this.levelBelow(level, this.width / whole)) this.levels.push(level);
		this.spacer.style.height = this.levels.length * ROW_HEIGHT + "px";
		this.canvas.style.width = this.width + "px";
		this.canvas.style.height = this.height + "px";
		this.canvas.width = Math.round(this.width * devicePixelRatio);
		this.canvas.height = Math.round(this.height * devicePixelRatio);
		this.draw();
	}

	levelBelow(level, scale) {
		const below = [];
		for (let { box: parent, x } of level) {
			if (parent instanceof Bundle && parent !== this.focus) continue;
			let bundle = null;
			for (const box of parent.children) {
				const width = this.measure.width(box.amounts) * scale;
				if (width >= LEAST_WIDTH) {
					below.push({ box, x, width });
					bundle = null;
				} else if (width) {
					if (!bundle || bundle.width > MOST_BUNDLE_WIDTH) below.push((bundle = { box: new Bundle(parent), x, width: 0 }));
					bundle.box.add(box);
					bundle.width += width;
				}
				x += width;
			}
		}
		return below.filter(({ width }) => width >= LEAST_WIDTH);
	}

	// Several changes in one frame are painted once.
	draw() {
		this.pendingFrame ||= requestAnimationFrame(() => {
			this.pendingFrame = 0;
			this.paint();
		});
	}

	paint() {
		const context = this.canvas.getContext("2d");
		const top = this.scroller.scrollTop;
		const style = getComputedStyle(this.canvas);
		context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		context.clearRect(0, 0, this.width, this.height);
		context.font = `${style.fontSize} ${style.fontFamily}`;
		context.textBaseline = "middle";
		context.fillStyle = context.strokeStyle = this.theme.text;
		this.characterWidth = context.measureText("m").width;
		if (!this.levels.length) context.fillText("There are no samples to show.", 0, ROW_HEIGHT / 2);
		const end = Math.min(this.levels.length, (top + this.height) / ROW_HEIGHT);
		for (let depth = Math.floor(top / ROW_HEIGHT); depth < end; depth++)
			for (const placed of this.levels[depth])
				this.paintBox(context, placed, Math.round(depth * ROW_HEIGHT - top), depth < this.focusDepth);
	}

	paintBox(context, { box, x, width }, y, isAboveFocus) {
		const name = this.names[box.name];
		const isMatch = this.matches?.[box.name];
		const inner = width > 3 ? width - 1 : width;
		context.globalAlpha = !isMatch && (isAboveFocus || this.matches) ? 0.45 : 1;
		context.fillStyle = isMatch ? this.theme.match : this.measure.colour(name, box.amounts, this.theme);
		context.fillRect(x, y, inner, ROW_HEIGHT - 1);
		context.globalAlpha = Math.min(1, context.globalAlpha + 0.3);
		if (box === this.hovered) context.strokeRect(x + 0.5, y + 0.5, Math.max(inner - 1, 0), ROW_HEIGHT - 2);
		if (width < LEAST_LABELLED_WIDTH) return;
		const room = inner - 2 * PADDING;
		const fits = Math.floor(room / this.characterWidth);
		context.fillStyle = this.theme.text;
		context.fillText(shortName(name, fits), x + PADDING, y + ROW_HEIGHT / 2, room);
	}

	boxAt({ offsetX, offsetY }) {
		const level = this.levels[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
		return level?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box ?? null;
	}
}
