# rediss:// runs on OpenSSL itself, because Debian 12's hiredis is built without TLS.
pkg_check_modules(SSL REQUIRED IMPORTED_TARGET libssl)
target_link_libraries(tickfan_lib PUBLIC PkgConfig::SSL)
