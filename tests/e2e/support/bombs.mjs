// Small inputs that take much memory or time to read, in each way that a format allows.
import zlib from 'node:zlib';

const repeat = (bytes, count) => Buffer.alloc(Buffer.byteLength(bytes) * count, bytes);
const join = (...parts) => Buffer.concat(parts.flat().map(part => Buffer.from(part)));
const list = (item, count) => join('[', repeat(`${item},`, count - 1), item, ']');
const numbered = (count, make) => Array.from({length: count}, (_, i) => make(i));

function varint(number) {
  const bytes = [];
  for (; number > 127; number = Math.floor(number / 128)) bytes.push(number % 128 + 128);
  return Buffer.from([...bytes, number]);
}

/** A protobuf field: a number, or a message made of these parts. */
function field(tag, ...parts) {
  if (typeof parts[0] === 'number') return join(varint(tag * 8), varint(parts[0]));
  const content = join(...parts);
  return join(varint(tag * 8 + 2), varint(content.length), content);
}

const LONG = 'n'.repeat(60_000);
/** A pprof file with one function, and one location at which it is inlined `depth` times. */
const pprof = (depth, ...rest) => join(
    field(1, field(1, 1), field(2, 2)), ['', 'samples', 'count', 'f', LONG].map(text => field(6, text)),
    field(5, field(1, 1), field(2, 3)), field(4, field(1, 1), repeat(field(4, field(1, 1)), depth)), ...rest);
const sample = (frames, ...rest) => field(2, field(1, repeat('\x01', frames)), field(2, 1), ...rest);

const gecko = thread => `{"meta":{"version":30},"threads":[${JSON.stringify(thread)}]}`;

/** A perf.data pipe of zstd frames, each of which repeats the byte 8. That makes valid records. */
function perfOfZstd(records) {
  const block = Buffer.from([0x02, 0x00, 0x10, 8]);
  const frame = join(Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38]), repeat(block, 10_000), Buffer.from([1, 0, 0]));
  const header = Buffer.alloc(8);
  header.writeUInt32LE(81);
  header.writeUInt16LE(8 + frame.length, 6);
  return join('PERFILE2', Buffer.from([16, 0, 0, 0, 0, 0, 0, 0]), repeat(join(header, frame), records));
}

/** Inputs that take time or memory out of all proportion to their size, even once decompressed. */
export const multiplying = {
  'pprof, inlined calls in one stack': () => pprof(2000, sample(200_000)),
  'pprof, inlined calls in many samples': () => pprof(20_000, repeat(sample(10), 20_000)),
  'pprof, one long label in many samples': () => pprof(1, repeat(sample(1, field(3, field(1, 4), field(2, 4))), 5000)),
  'pprof, one long file name in many functions': () => pprof(1,
      numbered(5000, i => join(field(5, field(1, i + 2), field(2, 3), field(4, 4), field(5, i + 1)),
          field(4, field(1, i + 2), field(4, field(1, i + 2))), field(2, field(1, i + 2), field(2, 1))))),
  'Gecko, one long name in many markers': () => gecko({stringTable: [LONG], markers: {
    schema: {name: 0, startTime: 1, phase: 2, data: 3}, data: numbered(5000, () => [0, 1, 0, {type: 'UserTiming', name: 0}])}}),
  'Gecko, many pauses for many threads': () =>
    join('{"meta":{"version":30},"pausedRanges":', list('{"startTime":1}', 2000), ',"threads":', list('{}', 10_000), '}'),
};

/** Inputs that take many times their size in memory. `bytes` is about their size once decompressed. */
export const growing = {
  'pprof, a deep stack': bytes => pprof(1, sample(bytes)),
  'pprof, empty mappings': bytes => pprof(1, repeat(field(3, ''), bytes / 2)),
  'pprof, empty labels': bytes => pprof(1, sample(1, repeat(field(3, ''), bytes / 2))),
  'folded, a deep stack': bytes => join('main;', repeat('a;', bytes / 2), 'b 1\n'),
  'folded, many lines': bytes => repeat('a;b 1\n', Math.floor(bytes / 6)),
  'JSON, only an index': bytes => join('{"runtimeName":"r","samples":[],"unknown":', list('0', bytes / 2), '}'),
  'neutral, a deep stack': bytes =>
    join('{"runtimeName":"r","frames":[{}],"samples":[{"timestamp":1,"callStack":', list('0', bytes / 4), '}]}'),
  'speedscope, empty frames': bytes => join('{"profiles":[],"shared":{"frames":', list('{}', bytes / 8), '}}'),
  'Gecko, empty threads': bytes => join('{"meta":{},"threads":', list('{}', bytes / 16), '}'),
  'Dart, empty functions': bytes => join('{"samples":[],"functions":', list('0', bytes / 8), '}'),
  'trace, empty chunks': bytes =>
    list('{"ph":"P","name":"ProfileChunk","id":1,"args":{"data":{}}}', Math.floor(bytes / 59)),
  'journal, a compressed piece': bytes => {
    const piece = repeat(zlib.gzipSync(repeat(' ', bytes)), 8);
    return join('stackwire journal 1\n', `0 ${piece.length}\n`, piece);
  },
};

/** An input that takes no memory, and decompresses to 1.3 TB. */
export const endless = () => perfOfZstd(1000);

export const gzipped = bytes => zlib.gzipSync(bytes, {level: 1});
