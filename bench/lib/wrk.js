// Requests a second, all of which must succeed. `script` is the path of a Lua file.
export async function wrk(bench, url, { seconds = 3, connections = 64, script, core } = {}) {
  const args = ['-t1', `-c${connections}`, `-d${seconds}s`, ...(script ? ['-s', script] : []), url];
  const report = await bench.spawn('wrk', args, { core }).output();
  const trouble = report.match(/(Non-2xx|Socket errors).*/);
  if (trouble) throw new Error(`wrk: ${trouble[0]}`);
  return Number(report.match(/Requests\/sec:\s+([\d.]+)/)[1]);
}
