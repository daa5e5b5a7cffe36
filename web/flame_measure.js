// What amounts mean: how wide and in which colour they are drawn, and how they are put in words.
// `Profile` measures one event, and `Comparison` the two sides of a diff.
"use strict";

const UNIT_STEPS = {
	nanoseconds: [[1e9, " s"], [1e6, " ms"], [1e3, " µs"], [1, " ns"]],
	bytes: [[2 ** 30, " GiB"], [2 ** 20, " MiB"], [2 ** 10, " KiB"], [1, " B"]],
	count: [[1e9, "G"], [1e6, "M"], [1e3, "K"], [1, ""]],
};

function formatValue(value, unit) {
	const known = Object.hasOwn(UNIT_STEPS, unit);
	const steps = known ? UNIT_STEPS[unit] : UNIT_STEPS.count;
	const [size, suffix] = steps.find(([least]) => Math.abs(value) >= least) ?? steps.at(-1);
	if (!value) return "0";
	return Number((value / size).toPrecision(3)) + suffix + (known || !unit ? "" : " " + visible(unit));
}

function formatShare(part, whole) {
	return (whole ? (100 * part) / whole : 0).toFixed(2) + "%";
}

function formatCount(count, noun) {
	return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

function hashToFraction(text) {
	let hash = 0x811c9dc5;
	for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
	return ((hash >>> 8) % 1024) / 1024;
}

function hsl(hue, saturation, lightness) {
	return `hsl(${hue.toFixed(0)} ${saturation.toFixed(0)}% ${lightness.toFixed(0)}%)`;
}

function grey(theme) {
	return hsl(215, 10, theme.grey);
}

// The value, share and samples of one side.
function describeSide(series, amounts, total, side) {
	const value = amounts[AMOUNT.value + side];
	const parts = [formatShare(value, total[AMOUNT.value + side]), formatValue(value, series.unit)];
	if (series.sampled) parts.push(formatCount(amounts[AMOUNT.samples + side], "sample"));
	return parts.join(" · ");
}

function describeTotal(series, total, side) {
	let text = `${series.estimated ? "about " : ""}${formatValue(total[AMOUNT.value + side], series.unit)}`;
	if (series.sampled) text += ` in ${formatCount(total[AMOUNT.samples + side], "sample")}`;
	return text + (series.lost ? ` (the whole recording lost about ${series.lost.toLocaleString("en-US")})` : "");
}

// For each kind of code: the least hue, the range of hues, and how much of the theme's saturation it takes.
const HUES = { [KIND.user]: [12, 34, 1], [KIND.kernel]: [190, 26, 0.9], [KIND.jit]: [88, 50, 0.5] };

class Profile {
	constructor(series, total) {
		this.series = series;
		this.total = total;
		const share = (title, part) => ({
			title,
			rank: entry => entry[part][AMOUNT.value],
			cell: entry => {
				const text = formatShare(entry[part][AMOUNT.value], total[AMOUNT.value]);
				return { text, bar: text, hint: this.describe(entry[part])[0] };
			},
		});
		this.columns = [share("Self", "self"), share("Total", "total")];
		this.firstColumn = 0;
	}

	width(amounts) {
		return amounts[AMOUNT.value];
	}

	// A file's functions share a hue.
	colour(name, amounts, theme) {
		if (name.kind === KIND.heading) return grey(theme);
		const [least, range, vividness] = HUES[name.kind];
		name.tint ??= hashToFraction(name.text);
		name.hue ??= least + range * (0.7 * hashToFraction(name.file) + 0.3 * name.tint);
		return hsl(name.hue, vividness * theme.saturation, theme.lightness + 8 * (name.tint - 0.5));
	}

	legend(names, theme) {
		return [[KIND.user, "user"], [KIND.kernel, "kernel"], [KIND.jit, "JIT"]]
			.filter(([kind]) => names.some(name => name.kind === kind))
			.map(([kind, text]) => [hsl(HUES[kind][0] + HUES[kind][1] / 2, HUES[kind][2] * theme.saturation, theme.lightness), text]);
	}

	describe(amounts) {
		return [describeSide(this.series, amounts, this.total, 0)];
	}

	brief(amounts) {
		return formatShare(amounts[AMOUNT.value], this.total[AMOUNT.value]);
	}

	summary() {
		const { event, duration, start } = this.series;
		const parts = [`${visible(event)}: ${describeTotal(this.series, this.total, 0)}`];
		if (duration) parts.push(`recorded for ${formatValue(duration, "nanoseconds")}`);
		if (start) parts.push(new Date(start).toISOString().slice(0, 16).replace("T", " ") + " UTC");
		return parts.join(" · ");
	}
}

class Comparison {
	// `widths` weighs the two sides. `whole` is the total before any choice of container.
	constructor({ series, noiseLimit }, widths, total, whole) {
		Object.assign(this, { series, noiseLimit, widths, total, whole });
		const unit = series[0].unit;
		const side = (title, index) => ({
			title,
			rank: entry => entry.self[AMOUNT.value + index],
			cell: entry => ({ text: formatValue(entry.self[AMOUNT.value + index], unit), hint: this.describe(entry.self)[index] }),
		});
		const change = {
			title: "Change",
			rank: entry => (size => (this.isNoise(entry.self) ? -1 / size : size))(Math.abs(this.delta(entry.self))),
			cell: ({ self }) => ({
				text: this.formatDelta(self) + (this.isNoise(self) ? " ~" : ""),
				style: this.isNoise(self) ? "noise" : this.delta(self) > 0 ? "more" : "less",
				hint: this.describe(self)[2],
			}),
		};
		this.columns = [side("Before", 0), side("After", 1), change];
		this.firstColumn = 2;
	}

	delta(amounts) {
		return amounts[AMOUNT.value + 1] - amounts[AMOUNT.value];
	}

	formatDelta(amounts) {
		const delta = this.delta(amounts);
		return (delta > 0 ? "+" : delta < 0 ? "−" : "") + formatValue(Math.abs(delta), this.series[0].unit);
	}

	// The same test as diff_change_of() in src/model/diff.c.
	isNoise(amounts) {
		let variance = 0;
		for (const side of [0, 1]) {
			const [value, samples] = [AMOUNT.value + side, AMOUNT.samples + side];
			if (!this.series[side].sampled || !this.whole[samples]) continue;
			variance += amounts[samples] ? amounts[value] ** 2 / amounts[samples] : (this.whole[value] / this.whole[samples]) ** 2;
		}
		return this.delta(amounts) ** 2 < this.noiseLimit ** 2 * variance;
	}

	width(amounts) {
		return this.widths[0] * amounts[AMOUNT.value] + this.widths[1] * amounts[AMOUNT.value + 1];
	}

	// `strength` runs from -1, for code that has gone, to 1, for new code.
	shade(strength, theme) {
		const depth = 0.2 + 0.8 * Math.abs(strength);
		return hsl(strength > 0 ? 4 : 214, theme.saturation * (0.6 + 0.4 * depth), theme.grey + depth * 1.4 * (theme.lightness - theme.grey));
	}

	colour(name, amounts, theme) {
		if (this.isNoise(amounts) || !this.delta(amounts)) return grey(theme);
		return this.shade(this.delta(amounts) / Math.max(amounts[AMOUNT.value], amounts[AMOUNT.value + 1]), theme);
	}

	legend(names, theme) {
		return [[this.shade(0.8, theme), "more"], [this.shade(-0.8, theme), "less"], [grey(theme), "within noise (~)"]];
	}

	brief(amounts) {
		const [before, after] = [amounts[AMOUNT.value], amounts[AMOUNT.value + 1]];
		const percent = `${after > before ? "+" : "−"}${((100 * Math.abs(after - before)) / before).toFixed(1)}%`;
		if (before === after) return "no change";
		return `${this.formatDelta(amounts)} (${!before ? "new" : !after ? "gone" : percent})${this.isNoise(amounts) ? ", within noise" : ""}`;
	}

	describe(amounts) {
		return [
			"Before: " + describeSide(this.series[0], amounts, this.total, 0),
			"After: " + describeSide(this.series[1], amounts, this.total, 1),
			"Change: " + this.brief(amounts),
		];
	}

	summary() {
		const [before, after] = this.series;
		const work = before.units ? ` for each unit of work (${before.units} and ${after.units})` : "";
		const per = before.bySecond ? " for each second" : work;
		const totals = [0, 1].map(side => describeTotal(this.series[side], this.total, side));
		return `${visible(after.event)}${per}: ${totals.join(" → ")} · ${this.brief(this.total)}`;
	}
}
