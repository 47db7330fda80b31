// CUB includes this for the driver API, and uses none of it.
#pragma once
