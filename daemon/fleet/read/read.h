/* Implements `profctl --fleet`. It fetches from ClickHouse what a Query needs, and then executes
 * profd-query to write the answer. */
#pragma once

/* Descriptor 0 holds the RPC, whose parameters also have `fleet`: {url, config?, credentials?,
 * hosts?, labels?, baseline?}. Descriptor 1 is the connection to the client. This returns only on
 * failure: it then sends the error to the client and returns the exit status. */
int read_run(void);
