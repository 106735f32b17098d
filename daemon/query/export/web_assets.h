/* The files of assets/, joined at build time into what each picture needs. */
#pragma once

extern const char web_svg_style[], web_svg_script[];
