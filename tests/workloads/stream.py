"""Sends large blocks to a child until its standard input ends, and says whether they arrived."""

import os
import select
import socket
import sys
import zlib

sender, receiver = socket.socketpair()
if os.fork() == 0:
    sender.close()
    checksum = 0
    while data := receiver.recv(1 << 20):
        checksum = zlib.crc32(data, checksum)
    receiver.sendall(str(checksum).encode())
    os._exit(0)
receiver.close()
block, checksum, blocks = os.urandom(4 << 20), 0, 0
while not select.select([sys.stdin], [], [], 0)[0]:
    checksum = zlib.crc32(block, checksum)
    sender.sendall(block)
    blocks += 1
sender.shutdown(socket.SHUT_WR)
print(f"intact {blocks}" if int(sender.recv(20)) == checksum else "corrupt")
