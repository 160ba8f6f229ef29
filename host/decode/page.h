#pragma once

#include "host/sources/page.h"
