// flame.js CHECK PAGE [CHECK PAGE]...: uses flame graphs as a person would. tests/e2e/flame.bats makes the pages.
"use strict";

const assert = require("node:assert/strict");
const { Browser } = require("./chromium.js");

const ROW_HEIGHT = 18;

const box = (browser, across, depth) => browser.place("#canvas", across, (depth + 0.5) * ROW_HEIGHT);

async function tipAt(browser, across, depth) {
	await browser.move(await box(browser, across, depth));
	return browser.text("#tip");
}

function colourAt(browser, across, depth) {
	return browser.run(
		(across, y) => {
			const canvas = document.querySelector("#canvas");
			return [...canvas.getContext("2d").getImageData(across * canvas.width, y, 1, 1).data];
		},
		across, depth * ROW_HEIGHT + 2,
	);
}

async function search(browser, text) {
	await browser.click(await browser.place("#title"));
	await browser.press("/");
	await browser.type(text);
	return browser.text("#matched");
}

const table = async browser => (await browser.text("#functions")).trim().split("\n");

async function checkZoom(browser) {
	assert.match(await tipAt(browser, 0.5, 3), /^parse\n+app\n+50\.00% · 500 ms · 500 samples$/);
	await browser.click(await box(browser, 0.5, 3));
	assert.equal(await browser.text("#zoomed"), "Zoomed to parse: 50.00%");
	assert.match(await tipAt(browser, 0.01, 3), /^parse\n/);
	assert.match(await tipAt(browser, 0.01, 4), /^copy\n/);
	await browser.press("Escape");
	assert.match(await tipAt(browser, 0.01, 3), /^copy\n/);
}

async function checkSearch(browser) {
	const plain = await colourAt(browser, 0.5, 3);
	assert.equal(await search(browser, "pars"), "Matched: 50.00%"); // though it recurses
	assert.notDeepEqual(await colourAt(browser, 0.5, 3), plain);
	assert.deepEqual(await table(browser), ["20.00%\t50.00%\tparseapp"]);
	assert.equal(await search(browser, "^(copy|k_)"), "Matched: 80.00%");
	assert.equal(await search(browser, "operator[("), "No match");
	await browser.press("Escape");
	assert.deepEqual(await colourAt(browser, 0.5, 3), plain);
	await browser.click(await browser.place("#functions tr"));
	assert.equal(await browser.text("#matched"), "Matched: 50.00%");
	await browser.press("Escape");
}

async function checkInverted(browser) {
	await browser.click(await browser.place("#inverted"));
	assert.match(await tipAt(browser, 0.1, 1), /^copy\n+app\n+50\.00%/);
	assert.match(await tipAt(browser, 0.1, 2), /^parse\n+app\n+30\.00%/);
	assert.match(await tipAt(browser, 0.4, 2), /^main\n+app\n+20\.00%/);
	await browser.click(await browser.place("#inverted"));
}

async function checkChoices(browser) {
	assert.equal((await table(browser))[0], "50.00%\t50.00%\tcopyapp");
	await browser.choose("#container", "web");
	assert.match(await browser.text("#summary"), /^cpu-clock: 800 ms in 800 samples/);
	await browser.choose("#event", "page-faults");
	assert.equal((await table(browser))[0], "100.00%\t100.00%\ttouchapp");
}

async function checkThemes(browser) {
	const light = await colourAt(browser, 0.5, 2);
	await browser.setTheme("dark");
	assert.ok((await colourAt(browser, 0.5, 2))[1] < light[1] - 40);
}

const checks = {
	async profile(browser) {
		for (const check of [checkZoom, checkSearch, checkInverted, checkChoices, checkThemes]) await check(browser);
	},

	async hostile(browser) {
		const name = "</script><img src=x onerror=alert(1)>\\x1b";
		assert.equal((await tipAt(browser, 0.5, 2)).split("\n")[0], name);
		await browser.click(await box(browser, 0.5, 2));
		assert.equal(await browser.text("#zoomed"), `Zoomed to ${name}: 100.00%`);
		await browser.choose("#container", "<b>&amp");
		assert.equal(await browser.run(() => document.querySelectorAll("img, header b").length), 0);
	},

	async large(browser) {
		assert.match(await browser.text("#summary"), /in 100,000 samples/);
		assert.equal(await search(browser, "^level1_0$"), "Matched: 10.00%");
		await browser.click(await browser.place("#inverted"));
		assert.match(await tipAt(browser, 0.05, 1), /^level5_\d\n+app\n+10\.00%/);
		assert.match(await tipAt(browser, 0.05, 4), /^\[small functions\]/);
		await browser.click(await box(browser, 0.05, 4));
		assert.match(await tipAt(browser, 0.5, 5), /^level2_\d\n/);
	},

	async diff(browser) {
		assert.deepEqual((await table(browser)).slice(0, 3), [
			"200 ms\t600 ms\t+400 ms\tslowerapp",
			"200 ms\t0\t−200 ms\tdroppedapp",
			"490 ms\t510 ms\t+20 ms ~\tsteadyapp",
		]);
		const [dropped, slower, steady] = [await colourAt(browser, 0.05, 3), await colourAt(browser, 0.3, 3), await colourAt(browser, 0.9, 3)];
		assert.ok(dropped[2] > dropped[0] + 40 && slower[0] > slower[2] + 40 && Math.abs(steady[0] - steady[2]) < 15);
		assert.match(await tipAt(browser, 0.3, 3), /Change: \+400 ms \(\+200\.0%\)$/);
		await browser.choose("#widths", "After");
		assert.match(await tipAt(browser, 0.05, 3), /^slower\n/);
	},
};

async function main(words) {
	const browser = await Browser.start();
	try {
		for (let i = 0; i < words.length; i += 2) {
			await browser.setTheme("light");
			await browser.open(words[i + 1]);
			assert.deepEqual(browser.problems, []);
			await checks[words[i]](browser);
			assert.deepEqual(browser.problems, []);
			assert.equal(browser.requests.length, 1, "the page loaded something else");
		}
	} finally {
		await browser.close();
	}
}

main(process.argv.slice(2));
