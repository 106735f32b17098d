/* The generated skeleton, after the types that it refers to. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/shared/member_counts.h"
#include "kernel/program.h"

#include <profd.skel.h>
