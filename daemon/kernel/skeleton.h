/* Includes the skeleton that bpftool generates for the sampling program, after the headers that
 * define the types it uses. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/shared/member_counts.h"
#include "kernel/program.h"

#include <profd.skel.h>
