"""A link's far end, written from sharepipe-links(7) on an independent Noise implementation.

It speaks Noise on standard input and output, and passes the records on to a twin that runs with --plaintext.
"""

import argparse
import base64
import contextlib
import hashlib
import os
import socket
import sys
import threading

from dissononce.cipher.aesgcm import AESGCMCipher
from dissononce.cipher.chachapoly import ChaChaPolyCipher
from dissononce.dh.x25519.private import PrivateKey
from dissononce.dh.x25519.x25519 import X25519DH
from dissononce.hash.sha256 import SHA256Hash
from dissononce.processing.handshakepatterns.interactive.KK import KKHandshakePattern
from dissononce.processing.impl.cipherstate import CipherState
from dissononce.processing.impl.handshakestate import HandshakeState
from dissononce.processing.impl.symmetricstate import SymmetricState

MAGIC = b"sharepipe link 1\n"
HELLO_BYTES = 42
HAS_KEYS, HAS_AES = 1, 2
DATA = 3


class Stream:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def read(self, size):
        data = self.reader.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def write(self, data):
        self.writer.write(data)
        self.writer.flush()

    def get(self):
        return self.read(int.from_bytes(self.read(2), "big"))

    def put(self, record):
        self.write(len(record).to_bytes(2, "big") + record)


def shake_hands(stream, options):
    """Returns the ciphers for sending and for receiving."""
    curve = X25519DH()
    with open(options.key) as file:
        own = curve.generate_keypair(PrivateKey(base64.b64decode(file.read().partition(":")[2])))
    initiator = options.role == "initiator"
    nonce = (b"\xff" if initiator else b"\0") * 16
    hint = hashlib.sha256(nonce + own.public.data).digest()[:8]
    hello = MAGIC + bytes([HAS_KEYS | (HAS_AES if options.offer_aes else 0)]) + nonce + hint
    stream.write(hello.replace(MAGIC + b"\3", MAGIC + b"\1") if options.fault == "downgrade" else hello)
    theirs = stream.read(HELLO_BYTES)
    aes = options.offer_aes and theirs[len(MAGIC)] & HAS_AES and options.fault != "downgrade"
    symmetric = SymmetricState(CipherState(AESGCMCipher() if aes else ChaChaPolyCipher()), SHA256Hash())
    state = HandshakeState(symmetric, curve)
    state.initialize(KKHandshakePattern(), initiator, hello + theirs if initiator else theirs + hello,
                     s=own, rs=curve.create_public(base64.b64decode(options.peer_key)))
    print(state.protocol_name, file=sys.stderr)
    message = bytearray()
    if initiator:
        state.write_message(b"", message)
        stream.put(message)
        return state.read_message(stream.get(), bytearray())
    state.read_message(stream.get(), bytearray())
    ciphers = state.write_message(b"", message)
    stream.put(message)
    return ciphers[::-1]


def seal_all(plain, noise, cipher, fault):
    """The fault, if any, strikes the first DATA frame or its bytes."""
    after_data = False
    while True:
        record = plain.get()
        if fault == "nonsense" and record[0] == DATA:
            record = bytes([DATA]) + b"\xff" * 4
        sealed = cipher.encrypt_with_ad(b"", record)
        if fault == "alter" and after_data:
            sealed = bytes([sealed[0] ^ 1]) + sealed[1:]
        if fault == "replay" and record[0] == DATA:
            noise.put(sealed)
        noise.put(sealed)
        after_data = record[0] == DATA


def open_all(noise, plain, cipher):
    while True:
        plain.put(cipher.decrypt_with_ad(b"", noise.get()))


def until_closed(work, *arguments):
    with contextlib.suppress(EOFError, OSError):
        work(*arguments)
    os._exit(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key")
    parser.add_argument("peer_key")
    parser.add_argument("port", type=int, help="on 127.0.0.1, which the plaintext twin dials")
    parser.add_argument("--role", choices=["initiator", "responder"], default="initiator")
    parser.add_argument("--offer-aes", action="store_true")
    parser.add_argument("--fault", choices=["alter", "replay", "downgrade", "nonsense"])
    options = parser.parse_args()

    twin = socket.create_server(("127.0.0.1", options.port)).accept()[0]
    plain = Stream(twin.makefile("rb"), twin.makefile("wb"))
    noise = Stream(sys.stdin.buffer, sys.stdout.buffer)
    send, receive = shake_hands(noise, options)
    plain.write(MAGIC + b"\0" + os.urandom(16) + bytes(8))
    plain.read(HELLO_BYTES)
    threading.Thread(target=until_closed, args=(seal_all, plain, noise, send, options.fault)).start()
    until_closed(open_all, noise, plain, receive)


if __name__ == "__main__":
    main()
