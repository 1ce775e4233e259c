apiVersion: v2
name: contract
version: 1.0.0
