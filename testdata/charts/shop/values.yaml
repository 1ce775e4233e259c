image: example.com/shop:1.0
replicas: 1
# Adds a cache with a volume of its own.
cache: false
