// annotate.js PAGE: uses the page of `annotate` as a person would. tests/e2e/annotate.bats makes it.
"use strict";

const assert = require("node:assert/strict");
const { Browser } = require("./chromium.js");

async function check(browser) {
	const current = () => browser.text("#instructions [aria-current]");
	assert.equal(await browser.text("#title"), "divide");
	assert.match(await browser.text("#summary"), /80\.00% of cycles/);
	assert.match(await current(), /^75\.00%\t6\t0\.50\t8\.0\t/);
	await browser.press("h");
	assert.match(await current(), /^25\.00%\t2\t0\.50\t\t/);
	assert.match(await browser.text("#instructions"), /the division/);
	await browser.press("s");
	assert.doesNotMatch(await browser.text("#instructions"), /the division/);

	const target = (await browser.text("#instructions button")).split(" ")[0];
	await browser.click(await browser.place("#instructions button"));
	assert.match(await current(), new RegExp(`\t${target}\t`));

	await browser.click(await browser.place("#search"));
	await browser.type("touch");
	await browser.click(await browser.place("#functions tr"));
	assert.equal(await browser.text("#title"), "touch");
	assert.deepEqual(browser.problems, []);
	assert.equal(browser.requests.length, 1, "the page loaded something else");
}

async function main(page) {
	const browser = await Browser.start();
	try {
		await browser.open(page);
		await check(browser);
	} finally {
		await browser.close();
	}
}

main(process.argv[2]);
