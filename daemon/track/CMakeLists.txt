profd_library(track store)
