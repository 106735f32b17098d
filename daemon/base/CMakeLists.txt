profd_library(base PkgConfig::GLIB m)
