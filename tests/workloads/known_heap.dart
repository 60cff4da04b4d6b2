// At a line of input, it keeps 500,000 objects of 32 bytes and drops as many of another class.
import 'dart:io';

class Leaked {
  Leaked(this.next);
  final Leaked? next;
  Object? a, b;
}

class Dropped {
  Dropped(this.next);
  final Dropped? next;
}

Leaked? leaked;
Dropped? dropped;

void main() {
  print('ready');
  stdin.listen((_) {
    for (var i = 0; i < 500000; i++) {
      leaked = Leaked(leaked);
      dropped = Dropped(dropped);
    }
    dropped = null;
    print('leaked ${500000 * 32}');
  });
}
