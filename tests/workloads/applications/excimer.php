<?php
// Has Excimer profile a request, and appends its stacks to a file while that file is there.
$excimer = new ExcimerProfiler();
$excimer->setEventType(EXCIMER_CPU);
$excimer->setPeriod(0.001);
$excimer->setFlushCallback(function ($log) {
    $path = getenv('STACKS');
    if (file_exists($path)) file_put_contents($path, $log->formatCollapsed(), FILE_APPEND | LOCK_EX);
}, 1000000);
$excimer->start();
