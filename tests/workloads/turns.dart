// Takes turns of 80 ms with turns.js, whose port is the argument. Prints each turn's times.
import 'dart:developer';
import 'dart:io';

int sink = 0;

@pragma('vm:never-inline')
(int, int) dartTurn() {
  final start = Timeline.now;
  while (Timeline.now < start + 80000) {
    for (var i = 0; i < 20000; i++) sink = (sink * 31 + i) & 0xffffff;
  }
  return (start, Timeline.now);
}

void main(List<String> args) async {
  final socket = await Socket.connect('127.0.0.1', int.parse(args[0]));
  socket.setOption(SocketOption.tcpNoDelay, true);
  print('ready');
  socket.write('.');
  await for (final _ in socket) {
    final (start, end) = await Future(dartTurn);
    socket.write('.');
    print('turn $start $end');
  }
}
