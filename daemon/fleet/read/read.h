/* `profctl --fleet`: fetches what a Query needs, and becomes the profd-query that answers it. */
#pragma once

/* Descriptor 0 holds the call, whose parameters also have `fleet`: {url, config?, credentials?,
 * hosts?, labels?, baseline?}. Descriptor 1 is the connection. Returns the exit status if it fails.
 */
int read_run(void);
