#!/bin/sh
# Runs OpenSSL's assembly for digests, ciphers and keys, on the file `text`.
set -e
for digest in md5 sha1 sha256 sha512 sha3-256; do
	openssl dgst "-$digest" text text
done
key=$(printf %064d 1)
for cipher in aes-256-cbc aes-256-ctr chacha20 camellia-256-cbc; do
	openssl enc "-$cipher" -K "$key" -iv "$(printf %032d 2)" -in text
done
openssl mac -macopt "hexkey:$key" -in text poly1305
openssl mac -macopt "hexkey:$key" -macopt hexiv:00112233 -cipher aes-256-gcm -in text gmac
openssl genrsa 2048
openssl speed -seconds 1 -elapsed ecdsap256 ecdhx25519
