/* The serving thread: listeners, connections and routes around the hub, on one libev loop. */
#pragma once

#include "tickfan/server/options.h"
