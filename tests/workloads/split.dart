// hot 60 : warm 30 : cold 10, the first two under user tags. Each line of input is a command.
import 'dart:async';
import 'dart:convert';
import 'dart:developer';
import 'dart:io';
import 'dart:isolate';

int unit = 0;
int sink = 0;

@pragma('vm:never-inline')
int hot(int x) {
  for (var i = 0; i < 6 * unit; i++) x = (x * 31 + i) & 0xffffff;
  return x;
}

@pragma('vm:never-inline')
int warm(int x) {
  for (var i = 0; i < 3 * unit; i++) x = (x * 31 + i) & 0xffffff;
  return x;
}

@pragma('vm:never-inline')
int cold(int x) {
  for (var i = 0; i < unit; i++) x = (x * 31 + i) & 0xffffff;
  return x;
}

final renderTag = UserTag('render'), parseTag = UserTag('parse');

void splitRound() {
  // Rounds of one length would fall in step with the VM's sampler.
  unit = 50000 + sink % 200003;
  final previous = renderTag.makeCurrent();
  sink = hot(sink);
  parseTag.makeCurrent();
  sink = warm(sink);
  previous.makeCurrent();
  sink = cold(sink);
}

@pragma('vm:never-inline')
void briefWork() {
  final kept = List<Object?>.filled(1000, null);
  for (var i = 0; i < 3000000; i++) kept[i % kept.length] = List.filled(12, i);
}

void main() async {
  var working = true;
  final commands = stdin.transform(utf8.decoder).transform(const LineSplitter());
  commands.listen((command) async {
    if (command == 'isolate') await Isolate.run(briefWork, debugName: 'brief');
    print('done $command');
  }, onDone: () => working = false);
  print('ready');
  while (working) {
    for (var i = 0; i < 8; i++) splitRound();
    await Future<void>.delayed(const Duration(milliseconds: 15));
  }
}
