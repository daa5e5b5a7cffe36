// serve.js URL CONTAINER CGROUP: uses the page of `tally serve` as a person would. The container spins in work(),
// and the cgroup has an awkward name. $SCREENSHOT may name a file for a picture.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Browser } = require("./chromium.js");

const [url, container, cgroup] = process.argv.slice(2);

async function eventually(check) {
	for (const deadline = Date.now() + 30000; ; await sleep(100))
		try {
			return await check();
		} catch (error) {
			if (Date.now() > deadline) throw error;
		}
}

const flameText = (browser, selector) =>
	browser.run(selector => document.querySelector("#flame").contentDocument.querySelector(selector).innerText, selector);

async function search(browser, text) {
	await browser.run(() => document.querySelector("#search").select());
	await browser.type(text);
}

async function check(browser) {
	await browser.visit(url);
	await eventually(async () => assert.equal(await flameText(browser, "#title"), "The whole machine"));
	await eventually(async () => assert.ok((await browser.text("#rows")).includes(container)));
	assert.match(await browser.text("#columns"), /^CPUs\s+Limit\s+Waiting/);

	await search(browser, cgroup);
	assert.equal(await browser.text("#rows .name"), cgroup);
	await search(browser, container);
	const cpus = Number(await browser.text("#rows td"));
	assert.ok(cpus > 0 && cpus < 1.5, `one thread used ${cpus} CPUs`);
	await browser.click(await browser.place("#rows tr"));
	await eventually(async () => assert.equal(await flameText(browser, "#title"), container));
	assert.match(await flameText(browser, "#functions"), /\bwork/);
	assert.match(await browser.run(() => document.querySelector("#download").href), new RegExp(`profile\\?container=${container}&seconds=10$`));

	if (process.env.SCREENSHOT) fs.writeFileSync(process.env.SCREENSHOT, (await browser.send("Page.captureScreenshot")).data, "base64");
	assert.deepEqual(browser.problems, []);
}

(async () => {
	const browser = await Browser.start();
	await check(browser).finally(() => browser.close());
})();
