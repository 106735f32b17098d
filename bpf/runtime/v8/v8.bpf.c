/* The BPF program that walks the stacks of V8. */
#include "bpf/runtime/stepper_program.h"
#include "bpf/runtime/v8/step/v8_step.h"
