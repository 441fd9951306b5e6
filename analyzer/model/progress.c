#include "model/progress.h"

Progress progress;
