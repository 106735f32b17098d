-- A query whose expressions PostgreSQL compiles with LLVM.
SET jit_above_cost = 0;
SET max_parallel_workers_per_gather = 0;
SELECT aid % 7, sum(aid::bigint * bid + abalance), avg(aid * 0.5::float8), count(*) FILTER (WHERE aid % 3 = 0)
FROM pgbench_accounts WHERE aid % 11 <> 3 AND abalance + bid >= 0 GROUP BY 1;
