// Moves bitmaps between roaring-wasm and bitkit, in the text and the binary protocol.
// Usage: npm install && node client.js [CONNECTION-URI], on a database that has bitkit.
import { buffer } from "node:stream/consumers";
import pg from "pg";
import copyStreams from "pg-copy-streams";
import roaring from "roaring-wasm";

const { RoaringBitmap32, roaringLibraryInitialize } = roaring;

// bitkit stores the portable format, not the library's own.
const toBytes = (bitmap) => Buffer.from(bitmap.serialize("portable"));
const fromBytes = (bytes) => RoaringBitmap32.deserialize(bytes, "portable");
const toText = (bitmap) => "\\x" + toBytes(bitmap).toString("hex");
const fromText = (text) => fromBytes(Buffer.from(text.slice(2), "hex"));

// The bytes of a query's one value, or null. pg's `binary: true` decodes
// results as UTF-8, which damages them, so they come through COPY.
async function binaryValue(db, query) {
  const copied = await buffer(db.query(copyStreams.to(`COPY (${query}) TO STDOUT (FORMAT binary)`)));
  const lengthAt = 21; // after the file's header and the row's field count
  const length = copied.length > lengthAt ? copied.readInt32BE(lengthAt) : -1;
  return length < 0 ? null : copied.subarray(lengthAt + 4, lengthAt + 4 + length);
}

function multiplesOf(step) {
  return new RoaringBitmap32(Uint32Array.from({ length: Math.ceil(1e6 / step) }, (_, i) => i * step));
}

function show(protocol, users) {
  console.log(`${protocol}: ${users.size} users, from ${users.minimum()} to ${users.maximum()}`);
}

await roaringLibraryInitialize();
const db = new pg.Client(process.argv[2]);
await db.connect();
try {
  await db.query("SET roaringbitmap.output_format = bytea");
  await db.query("CREATE TEMP TABLE audiences (tag text, users roaringbitmap)");

  // pg sends a string as text and a Buffer as binary.
  await db.query("INSERT INTO audiences VALUES ('bought', $1)", [toText(multiplesOf(2))]);
  await db.query("INSERT INTO audiences VALUES ('clicked', $1)", [toBytes(multiplesOf(3))]);

  const both = "SELECT rb_and_agg(users) AS users FROM audiences";
  show("text", fromText((await db.query(both)).rows[0].users));
  show("binary", fromBytes(await binaryValue(db, both)));

  // pg sends an array as {"7","9"}, which is a bitmap's text. One id needs a cast, or it is taken for a bitmap too.
  await db.query("INSERT INTO audiences VALUES ('invited', $1)", [[7, 9]]);
  const { rows } = await db.query("SELECT tag FROM audiences WHERE users @> $1::bigint", [7]);
  console.log("has 7:", rows.map((row) => row.tag).join());
} finally {
  await db.end();
}
