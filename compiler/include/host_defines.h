#pragma once
#include <meshcc/base.h>
