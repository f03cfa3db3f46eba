// Times queries in ClickHouse or DuckDB for engines.py.
// Standard input is {libraries, engine, setup, steps: [{sql, runs}]}; the output is [{answer, times}].
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const job = JSON.parse(readFileSync(0, "utf8"));
const require = createRequire(`${job.libraries}/`);

// Each gives a function that runs a statement and returns its first value, and one that closes.
const engines = {
  async ClickHouse() {
    const session = new (require("chdb").Session)();
    return [async (sql) => session.query(sql, "TabSeparated").trim(), () => session.close()];
  },
  async DuckDB() {
    const instance = await require("@duckdb/node-api").DuckDBInstance.create(":memory:");
    const connection = await instance.connect();
    const run = async (sql) => String((await connection.runAndReadAll(sql)).getRows()[0]?.[0]);
    return [run, () => connection.closeSync()];
  },
};

const [run, close] = await engines[job.engine]();
const results = [];
for (const sql of job.setup) await run(sql);
for (const { sql, runs } of job.steps) {
  const result = { answer: await run(sql), times: [] };
  for (let i = 0; i < runs; i++) {
    const start = performance.now();
    await run(sql);
    result.times.push(performance.now() - start);
  }
  results.push(result);
}
close();
console.log(JSON.stringify(results));
