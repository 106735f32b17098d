/* Tells BPF which processes run CPython, and where. */
#pragma once

#include "bpf/runtime/python/python_records.h"
#include "kernel/program.h"

int pythons_publish(struct program *p, uint64_t exec_id, const struct python_process *process);
void pythons_withdraw(struct program *p, uint64_t exec_id);
