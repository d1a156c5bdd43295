ignore: [day]
features:
  y: {ks: {block: 0.001}}
