variable "name" {
  description = "Names the EKS cluster, its roles and the namespace of the jobs."
  type        = string
  default     = "cloudmap"

  validation {
    condition     = can(regex("^[a-z]([a-z0-9-]{0,28}[a-z0-9])?$", var.name))
    error_message = "Use up to 30 lower-case letters, digits and hyphens."
  }
}

variable "region" {
  description = "Choose the one that holds your largest covariates."
  type        = string
}

variable "bucket" {
  description = "The bucket to create. Inputs go under inputs/, and each job's output under outputs/."
  type        = string
}

variable "cors_origins" {
  description = "The web sites whose pages may read maps by range requests, given signed URLs or credentials."
  type        = list(string)
  default     = []
}

variable "input_buckets" {
  description = "Other buckets that jobs may read, by name."
  type        = list(string)
  default     = []
}

variable "admin_cidrs" {
  description = "The networks that may reach the Kubernetes API, including the one that applies this."
  type        = list(string)

  validation {
    condition     = length(var.admin_cidrs) > 0 && alltrue([for cidr in var.admin_cidrs : can(cidrhost(cidr, 0)) && !endswith(cidr, "/0")])
    error_message = "Give your own networks, such as 203.0.113.0/24, and not the whole internet."
  }
}

variable "vpc_cidr" {
  description = "The addresses of the new network."
  type        = string
  default     = "10.42.0.0/16"
}

variable "kubernetes_version" {
  description = "The cluster autoscaler's chart must be for the same minor version."
  type        = string
  default     = "1.34"
}

variable "system_instance_type" {
  description = "For the nodes that stay on: the operator, the Gateway, runs and schedulers."
  type        = string
  default     = "m6i.large"
}

variable "workers" {
  description = "The workers' nodes. All types must have the same cores and memory, as the autoscaler assumes."
  type = object({
    instance_types = optional(list(string), ["m6i.2xlarge", "m6a.2xlarge", "m7i.2xlarge", "m5.2xlarge"])
    spot           = optional(bool, true)
    max_nodes      = optional(number, 20)
    disk_gib       = optional(number, 150)
  })
  default = {}

  validation {
    condition     = var.workers.max_nodes >= 1 && var.workers.disk_gib >= 50
    error_message = "Allow at least one node, with at least 50 GiB of disk."
  }
}

variable "releases" {
  description = "The names under which deploy/chart will be installed. Their service accounts get the bucket."
  type        = set(string)
  default     = ["cloudmap"]
}

variable "image" {
  description = "An image built from deploy/Dockerfile, which the nodes can pull."
  type        = object({ repository = string, tag = string })
}

variable "charts" {
  description = "Where your organisation gets the three Helm charts, and which versions."
  type = object({
    autoscaler = object({ repository = string, version = string })
    operator   = object({ repository = string, version = string })
    gateway    = optional(object({ repository = string, version = string }))
  })
}

variable "gateway_password" {
  description = "The shared password of the Gateway, if charts.gateway is given. It is kept in the state."
  type        = string
  default     = ""
  sensitive   = true
}
