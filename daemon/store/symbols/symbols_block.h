/* Encodes and decodes one block of a symbol file: a few thousand rows, with the scopes and strings
 * that they use. A block refers to nothing outside itself, so looking up an address decompresses
 * just one block. Tables shared by the whole file would be smaller, but would have to be
 * decompressed in full. */
#pragma once

#include "store/symbols/symbols_format.h"

struct symbols_block {
	char *bytes; /* The decompressed block, which the strings point into. */
	struct symbols_scope *scopes;
	struct symbols_row *rows;
	size_t n_rows;
};

/* Takes ownership of `bytes`, even on failure. `address` is the address of the first row. */
int symbols_block_decode(char *bytes, size_t size, uint64_t address, struct symbols_block **ret);
void symbols_block_free(struct symbols_block *b);
DEFINE_AUTO_FREE(symbols_block)

struct symbols_encoder;

struct symbols_encoder *symbols_encoder_new(uint64_t address);
void symbols_encoder_free(struct symbols_encoder *e);
/* Strings and scopes are told apart by their pointers, so they must outlive the encoder. */
void symbols_encoder_add(struct symbols_encoder *e, const struct symbols_row *row);
size_t symbols_encoder_bytes(const struct symbols_encoder *e);
GByteArray *symbols_encoder_finish(const struct symbols_encoder *e);
