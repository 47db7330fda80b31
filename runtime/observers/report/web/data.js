// The run, as data.py describes it. A view has the statistics of all of a kernel's launches, or of one.

const data = JSON.parse(byId("data").textContent);

const kernels = data.kernels.map(({ name, view }, index) => ({ name, index, view: data.views[view] }));

const launches = data.launches.map(([start, end, merged, index, kernel, view]) => ({
  start,
  end,
  merged,
  number: index + 1,
  kernel: kernels[kernel],
  view: data.views[view],
  hasFaulted: index + 1 === data.totals.launches && data.fault?.is_counted === false,
}));

const COPY_NAMES = {
  to_device: "copy to the device",
  to_host: "copy to the host",
  on_device: "copy on the device",
  fill: "fill",
  to_wafer: "from off-wafer memory",
  from_wafer: "to off-wafer memory",
};

const copyBar = ([start, end, merged, , kind, bytes]) => ({ start, end, merged, bytes, name: COPY_NAMES[kind] });
const copies = data.copies.map(copyBar);
const offwaferTransfers = data.offwafer_transfers.map(copyBar);
