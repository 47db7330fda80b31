// libcu++ queries pointer attributes through the driver API. That is omitted, with the memory views that need it.
#pragma once
