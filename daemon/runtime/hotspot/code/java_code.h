/* Turns the records of HotSpot's walker (bpf/runtime/hotspot/hotspot_records.h) into frames. These
 * are the functions of the same names in struct runtime. */
#pragma once

#include "runtime/runtime.h"

struct runtime_code *java_code_decode(struct cursor *record, const struct code_catalog *catalog);
void java_code_clear(void *code);
uint32_t java_code_expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
			  uint32_t room);
