/* The BPF program that walks the stacks of a HotSpot JVM. */

#include "bpf/runtime/stepper_program.h"

#include "bpf/runtime/hotspot/hotspot_step.h"
