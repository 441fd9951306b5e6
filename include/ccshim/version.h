#ifndef CCSHIM_VERSION_H
#define CCSHIM_VERSION_H

#define CCSHIM_VERSION "0.1.0"

#endif
