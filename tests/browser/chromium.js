// Drives headless Chromium over its DevTools pipe, with real mouse and key events. It needs no npm package.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const FLAGS = [
	"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
	"--disable-component-update", "--disable-sync", "--remote-debugging-pipe",
	...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];

class Browser {
	// Uncaught exceptions, blocked content and dialogs: a page should cause none.
	problems = [];
	requests = [];
	waiting = new Map();
	lastId = 0;

	static async start(width = 1400, height = 800) {
		const browser = new Browser();
		const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });
		browser.sessionId = (await browser.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
		for (const domain of ["Page", "Runtime", "Log", "Network"]) await browser.send(`${domain}.enable`);
		await browser.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
		return browser;
	}

	constructor() {
		this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "tally-chromium-"));
		this.process = spawn("chromium", [...FLAGS, `--user-data-dir=${this.folder}`], {
			stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
		});
		let unread = "";
		this.process.stdio[4].setEncoding("utf8").on("data", text => {
			const messages = (unread + text).split("\0");
			unread = messages.pop();
			for (const message of messages) this.receive(JSON.parse(message));
		});
		this.process.on("exit", () => this.waiting.forEach(({ reject }) => reject(new Error("Chromium has exited"))));
	}

	receive({ id, method, params, result, error }) {
		const waiter = this.waiting.get(id ?? method);
		this.waiting.delete(id ?? method);
		if (error) waiter.reject(new Error(error.message));
		else waiter?.resolve(result);
		if (method === "Network.requestWillBeSent") this.requests.push(params.request.url);
		if (["Runtime.exceptionThrown", "Page.javascriptDialogOpening"].includes(method) || params?.entry?.level === "error")
			this.problems.push(JSON.stringify(params));
	}

	// `key` is a command's id or an event's name.
	waitFor(key) {
		return new Promise((resolve, reject) => this.waiting.set(key, { resolve, reject }));
	}

	send(method, params = {}) {
		this.process.stdio[3].write(JSON.stringify({ id: ++this.lastId, method, params, sessionId: this.sessionId }) + "\0");
		return this.waitFor(this.lastId);
	}

	open(file) {
		return this.visit(pathToFileURL(file).href);
	}

	async visit(url) {
		this.requests = [];
		await Promise.all([this.waitFor("Page.loadEventFired"), this.send("Page.navigate", { url })]);
		await this.painted();
	}

	// Runs a function in the page.
	async run(code, ...values) {
		const expression = `(${code})(...${JSON.stringify(values)})`;
		const { result, exceptionDetails } = await this.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
		if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
		return result.value;
	}

	painted() {
		return this.run(() => new Promise(done => requestAnimationFrame(() => setTimeout(done))));
	}

	text(selector) {
		return this.run(selector => document.querySelector(selector).innerText, selector);
	}

	// A place inside an element: a share of its width across, and pixels down.
	place(selector, across = 0.5, down = 8) {
		return this.run(
			(selector, across, down) => {
				const { left, top, width } = document.querySelector(selector).getBoundingClientRect();
				return { x: left + across * width, y: top + down };
			},
			selector, across, down,
		);
	}

	async move(place) {
		await this.send("Input.dispatchMouseEvent", { type: "mouseMoved", ...place });
		await this.painted();
	}

	async click(place) {
		for (const type of ["mousePressed", "mouseReleased"])
			await this.send("Input.dispatchMouseEvent", { type, button: "left", clickCount: 1, ...place });
		await this.painted();
	}

	async press(key) {
		await this.send("Input.dispatchKeyEvent", { type: "keyDown", key });
		await this.painted();
	}

	async type(text) {
		await this.send("Input.insertText", { text });
		await this.painted();
	}

	async choose(selector, label) {
		await this.run(
			(selector, label) => {
				const select = document.querySelector(selector);
				[...select.options].find(option => option.text === label).selected = true;
				select.dispatchEvent(new Event("change"));
			},
			selector, label,
		);
		await this.painted();
	}

	async setTheme(value) {
		await this.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] });
		await this.painted();
		await this.painted();
	}

	async close() {
		this.sessionId = undefined;
		await Promise.all([once(this.process, "exit"), this.send("Browser.close").catch(() => {})]);
		fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
	}
}

module.exports = { Browser };
