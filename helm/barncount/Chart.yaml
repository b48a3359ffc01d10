apiVersion: v2
name: barncount
description: Counts pigs and chickens from farm cameras
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
