/* Infers the workload that owns a Kubernetes pod from the pod's name. Only the API server knows the
 * owner, but each controller names its pods by a rule that can be undone. */
#pragma once

/* The caller g_free()s the results. A name that follows no rule is returned as it is. */
char *container_workload_of_pod(const char *pod);
/* A static pod is called NAME-NODE. `nodes` has what the node may be called, and ends with NULL. */
char *container_workload_of_static_pod(const char *pod, char *const nodes[]);
