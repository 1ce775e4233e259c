apiVersion: v2
name: shop
description: An example with the three things that native Argo CD gets wrong
version: 1.0.0
