// Spins in a function that V8 compiles, and prints "ready" once it has begun.
//
//   node hot_loop.js MS [FUNCTIONS]
//
// It runs for MS ms of CPU time, after making and calling that many other functions.
function hot_loop(count) {
	let sum = 0;
	for (let i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
	return sum;
}

// With --interpreted-frames-native-stack, each of these is in the jitdump.
for (let i = 0; i < Number(process.argv[3] ?? 0); i++) new Function(`return ${i}`)();
for (let i = 0; i < 100; i++) hot_loop(10000);
require("fs").writeSync(1, "ready\n");
const start = process.cpuUsage();
while (process.cpuUsage(start).user < process.argv[2] * 1000) hot_loop(300000);
