/* The earlier names, until their last users have moved. */
#pragma once

#include "host/analyses/calls/attach.h"
#include "host/analyses/calls/graph_stacks.h"

#define analysis_watch_calls(analysis, ...) calls_attach(analysis, CALLS_SELECTED, __VA_ARGS__)
