#include "kernels_cl/train/panel_products.h"

#include "kernels_cl/train/panel_products.cl.h"

namespace espalier {
namespace {

/// With 4 rows, three vectors make 12 sums, which leaves a 16-register device one for each load.
int vectors_a_panel(const Device& device) {
    return device.wide() ? 8 : 3;
}

int rows_at_once(const Device& device) {
    return device.wide() || (device.info().vector_registers >= 32 && device.lanes() >= 8) ? 8 : 4;
}

}  // namespace

Panels make_panels(Device& device, std::int64_t count, std::int64_t rows, std::int64_t columns) {
    Panels panels{count, rows, columns, std::int64_t{vectors_a_panel(device)} * device.lanes()};
    panels.buffer = device.allocate(panels.size());
    return panels;
}

Panels make_product(Device& device, const Panels& a, const Panels& b) {
    return make_panels(device, a.count, a.panels() * a.width, b.columns);
}

Launch panel_products(Device& device, const Panels& a, const Panels& b, const Panels& y,
                      ProductOptions options) {
    return device.bind(
        panel_products_cl, "panel_products",
        Defines().set("VECTORS", vectors_a_panel(device)).set("ROWS", rows_at_once(device)),
        {a.panels(), b.panels(), a.count},
        {a.buffer, b.buffer, y.buffer, a.panels(), b.panels(), a.rows, options.adds,
         options.lower_half, options.share.number, options.share.count});
}

}  // namespace espalier
