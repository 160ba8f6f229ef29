/* The former name of target_state.h. */
#pragma once

#include "host/model/target_state.h"
