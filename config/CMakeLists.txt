pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
profd_library(config base PkgConfig::YAML)
